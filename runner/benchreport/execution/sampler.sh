# Answers requests ("start", "memory" or "counters", then a process id) with lines from /proc and a lone dot.
# Between requests it sleeps in read, and a request costs one grep.
exec 2>/dev/null

walk() {
    pids="$pids $1"
    children=
    read -r children <"/proc/$1/task/$1/children"
    for child in $children; do walk "$child"; done
}

while read -r request root; do
    pids= files=
    # Without this file the kernel can't list a server's processes, and a part would pass for the whole.
    [ -e "/proc/$root/task/$root/children" ] && walk "$root"
    # Restarts the kernel's own record of peak RSS.
    [ "$request" = start ] && echo 5 >"/proc/$root/clear_refs"
    for pid in $pids; do
        files="$files /proc/$pid/status"
        [ "$request" = memory ] || files="$files /proc/$pid/stat /proc/$pid/io"
    done
    [ "$request" = memory ] || files="$files /proc/uptime /proc/stat"
    grep -HsaE '^([0-9]|cpu|ctxt|Rss|VmSize|VmHWM|read_bytes|write_bytes)' $files /dev/null
    before=$pids pids=
    [ -n "$before" ] && walk "$root"
    [ "$before" = "$pids" ] || echo changed
    echo .
done
