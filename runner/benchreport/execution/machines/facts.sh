# Prints a host's facts as NAME=VALUE lines. $1 is a folder on the storage under test.
exec 2>/dev/null
field() { sed -n "s/^$1[[:space:]]*:[[:space:]]*//p" "$2" | head -n 1; }
cpus=/sys/devices/system/cpu

model=$(field 'model name' /proc/cpuinfo)
echo "cpu=${model:-$(lscpu | sed -n 's/^Model name: *//p' | head -n 1)}"
echo "architecture=$(uname -m)"
echo "cores=$(nproc || getconf _NPROCESSORS_ONLN)"
case $(cat $cpus/smt/active) in 1) echo smt=on ;; 0) echo smt=off ;; esac
echo "governor=$(cat $cpus/cpu[0-9]*/cpufreq/scaling_governor | sort -u | paste -sd, -)"
case $(cat $cpus/intel_pstate/no_turbo):$(cat $cpus/cpufreq/boost) in
0:* | :1) echo turbo=on ;;
1:* | :0) echo turbo=off ;;
esac
echo "memory=$(field MemTotal /proc/meminfo)"
echo "huge pages=$(sed 's/.*\[\(.*\)\].*/\1/' /sys/kernel/mm/transparent_hugepage/enabled)"
echo "filesystem=$(findmnt -n -o FSTYPE -T "$1" | tail -n 1 | grep . || stat -f -c %T "$1")"
echo "kernel=$(uname -sr)"
echo "os=$(. /etc/os-release && echo "$PRETTY_NAME")"
if grep -q '^flags.* hypervisor' /proc/cpuinfo; then
    echo "virtualization=$(lscpu | sed -n 's/^Hypervisor vendor: *//p' | grep . || echo 'virtual machine')"
fi
for file in $cpus/vulnerabilities/*; do
    read -r state <"$file" && echo "vulnerability ${file##*/}=$state"
done
:
