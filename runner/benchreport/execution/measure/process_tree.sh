# Answers requests, each a word and a process id, with lines from /proc and a lone dot.
#   memory, counters, start   sample that process's tree
#   pulse                     the CPU time and the states of the tree, and of the process that follows the id
#   threads                   the scheduler's counters for each of its threads
#   states                    what each of its threads is doing
#   pin                       keep the tree to the cores that follow the id
#   pause, resume             stop the tree, and let it go on
# Between requests it sleeps in read. A sample costs one grep, and a pause no new process at all.
exec 2>/dev/null

sample() {
    files=
    # Restarts the kernel's own record of peak RSS.
    [ "$request" = start ] && echo 5 >"/proc/$root/clear_refs"
    for pid in $pids; do
        case $request in
        memory) files="$files /proc/$pid/status" ;;
        pulse) files="$files /proc/$pid/stat" ;;
        threads) files="$files /proc/$pid/task/*/schedstat" ;;
        *) files="$files /proc/$pid/status /proc/$pid/stat /proc/$pid/io" ;;
        esac
    done
    [ "$request" = pulse ] && [ -n "$more" ] && files="$files /proc/$more/stat"
    [ "$request" = memory ] || files="$files /proc/uptime /proc/stat"
    grep -HsaE '^([0-9]|cpu|ctxt|Rss|Hugetlb|VmSize|VmHWM|read_bytes|write_bytes)' $files /dev/null
    before=$pids pids=
    [ -n "$before" ] && walk "$root"
    [ "$before" = "$pids" ] || echo changed
}

states() {
    files=
    for pid in $pids; do
        for file in stat wchan schedstat; do files="$files /proc/$pid/task/*/$file"; done
    done
    grep -Hsa . $files /dev/null
}

paused=
while read -r request root more; do
    pids=
    # First, and with its group, so that they start no process that the walk would miss.
    [ "$request" = pause ] && kill -s STOP -- "$root" "-$root"
    [ "$request" = pin ] && taskset -p -c "$more" "$root" >/dev/null && echo pinned
    # Without this file the kernel can't list a server's processes, and a part would pass for the whole.
    [ "$request" != resume ] && [ -e "/proc/$root/task/$root/children" ] && walk "$root"
    case $request in
    pause) paused=${pids:-$root} && kill -STOP $paused ;;
    resume) kill -s CONT -- $paused "-$root"; paused= ;;
    pin) for pid in ${pids:-$root}; do taskset -a -p -c "$more" "$pid" >/dev/null; done ;;
    states) states ;;
    *) sample ;;
    esac
    echo .
done
