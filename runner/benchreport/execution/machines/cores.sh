# Prints what decides which cores a run gets, as NAME=VALUE lines. $1 goes before /proc and /sys.
exec 2>/dev/null
sed -n 's/^Cpus_allowed_list:[[:space:]]*/allowed=/p' "$1/proc/self/status"
read -r list <"$1/sys/devices/cpu_atom/cpus" && echo "efficient=$list"
for cpu in "$1"/sys/devices/system/cpu/cpu[0-9]*; do
    read -r list <"$cpu/topology/thread_siblings_list" && echo "siblings ${cpu##*cpu}=$list"
    read -r speed <"$cpu/cpu_capacity" && echo "speed ${cpu##*cpu}=$speed"
done
for node in "$1"/sys/devices/system/node/node[0-9]*; do
    read -r list <"$node/cpulist" && echo "node ${node##*node}=$list"
done
# A limit on any control group above this one holds too. Version 2 has no controller's name.
while IFS=: read -r _ controllers group; do
    case ,$controllers, in ,, | *,cpu,*) ;; *) continue ;; esac
    while :; do
        folder=$1/sys/fs/cgroup/$controllers$group
        read -r limit <"$folder/cpu.max" && echo "quota $folder=$limit"
        read -r limit <"$folder/cpu.cfs_quota_us" && read -r period <"$folder/cpu.cfs_period_us" &&
            echo "quota $folder=$limit $period"
        [ -n "$group" ] || break
        group=${group%/*}
    done
done <"$1/proc/self/cgroup"
:
