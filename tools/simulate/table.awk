# Turns lines of "ranks per-host contestant collective bytes microseconds" into the race's table.
{
    cell = sprintf("%5d %8d %-10s %8d", $1, $2, $4, $5)
    if (!(cell in collective))
        cells[++count] = cell
    collective[cell] = $4
    time[cell, $3] = $6
}

function tally(name, ratio) {
    if (!(name in tallied))
        names[++named] = name
    if (!tallied[name]++ || ratio < least[name])
        least[name] = ratio
    logs[name] += log(ratio)
}

END {
    print "Simulated microseconds per call, and speed-ups of nbc"
    print "ranks per host collective    bytes   Open MPI      MPICH        nbc   nbc flat  over both  over flat"
    for (i = 1; i <= count; i++) {
        c = cells[i]
        if (!time[c, "nbc"] || !time[c, "ompi"] || !time[c, "mpich"])
            continue
        over = (time[c, "ompi"] < time[c, "mpich"] ? time[c, "ompi"] : time[c, "mpich"]) / time[c, "nbc"]
        flat = time[c, "flat"] ? time[c, "flat"] : time[c, "nbc"]
        printf "%s %10.2f %10.2f %10.2f %10.2f %10.2f %10.2f\n", c, time[c, "ompi"], time[c, "mpich"],
            time[c, "nbc"], flat, over, flat / time[c, "nbc"]
        tally("all, over the better of the two", over)
        tally(collective[c] ", over the better of the two", over)
        if (time[c, "flat"])
            tally(collective[c] ", node-aware over flat", flat / time[c, "nbc"])
    }
    for (i = 1; i <= named; i++)
        printf "%s: %.2f (lowest of %d cells %.2f)\n", names[i], exp(logs[names[i]] / tallied[names[i]]),
            tallied[names[i]], least[names[i]]
}
