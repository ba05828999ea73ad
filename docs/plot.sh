#!/bin/sh
# Draws the speed-ups in the output of `nbc-bench --csv`. It needs gnuplot.
# Usage: docs/plot.sh < results.csv > speed-up.svg
set -eu
csv=$(mktemp)
trap 'rm -f "$csv"' EXIT
cat >"$csv"
names=$(awk -F, 'NR > 1 && $2 > 0 && !seen[$1]++ { printf "%s ", $1 }' "$csv")

gnuplot <<END
set terminal svg size 760,400 background "white" noenhanced
set datafile separator ","
set logscale xy 2
set xtics ("8 B" 8, "256 B" 256, "4 KiB" 4096, "64 KiB" 65536, "1 MiB" 1048576, "8 MiB" 8388608)
set xlabel "bytes per peer"
set ylabel "speed-up over MPI's nonblocking call"
set grid
set key outside right
plot for [name in "$names"] "< grep '^".name.",' $csv" using 2:8 with linespoints title name, 1 linecolor "black" notitle
END
