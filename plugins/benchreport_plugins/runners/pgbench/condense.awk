# Condenses pgbench's per-transaction logs on the host, since they can run to gigabytes.
#
# The first file lists the turns, each as four times: its start and end, and those of the part that is
# measured. With no turn, everything is measured. pgbench's lines are:
#   client, transaction, latency in µs, script, end in seconds and in µs, and with a rate the lag in µs
BEGIN { per_log = 1 / log(1.005) }

FILENAME == ARGV[1] {
    turns++
    opens[turns] = $1; closes[turns] = $2; from[turns] = $3; until[turns] = $4
    before[turns + 1] = before[turns] + $4 - $3
    next
}

FNR == 1 { turn = 1 }

$3 !~ /^[0-9]+$/ { failed++; next }

{
    end = $5 + $6 / 1e6
    latency = $3
    if (turns) {
        while (turn < turns && end >= opens[turn + 1]) turn++
        if (end < opens[1] || end > closes[turns]) next
        served++
        if (end < from[turn] || end >= until[turn]) next
        in_turn[turn]++
        # The other variants' turns are no part of it.
        began = end - latency / 1e6
        for (n = turn; n > 1 && began < opens[n]; n--)
            latency -= (opens[n] - (began > closes[n - 1] ? began : closes[n - 1])) * 1e6
        if (began < opens[1]) latency -= (opens[1] - began) * 1e6
    } else if (rated) {
        if (!origin) origin = $5
        tenth = int((end - origin + 1) * 10)
        if (!(tenth in lag) || $7 < lag[tenth]) lag[tenth] = $7
    }
    if (!turns && (!first || end < first)) first = end
    second = turns ? int(before[turn] + end - from[turn]) + 1 : int(end - first) + 1
    if (latency > longest[second]) longest[second] = latency
    bucket[int(log(latency > 1 ? latency : 1) * per_log)]++
}

END {
    for (n in bucket) printf "bucket %d %.0f\n", n, bucket[n]
    for (n in in_turn) printf "turn %d %.0f\n", n, in_turn[n]
    for (n in longest) printf "longest %d %.0f\n", n, longest[n]
    for (n in lag) printf "lag %d %.0f\n", n, lag[n]
    printf "served 0 %.0f\nfailed 0 %.0f\n", served, failed
}
