# Prints what the running kernel says of itself, as NAME=VALUE lines.
exec 2>/dev/null
read -r release </proc/sys/kernel/osrelease && echo "release=$release"
read -r build </proc/sys/kernel/version && echo "build=$build"
read -r line </proc/cmdline && printf 'command line=%s\n' "$line"
echo "architecture=$(uname -m)"
sed -n '/^flags/ { s/^flags[^:]*:/flags=/p; q; }' /proc/cpuinfo
for file in /sys/devices/system/cpu/vulnerabilities/*; do
    read -r state <"$file" && echo "vulnerability ${file##*/}=$state"
done
dmesg | sed -n -e 's/.*Unknown kernel command line parameters "\(.*\)", will.*/unknown=\1/p' \
    -e 's/.*Booting Linux on physical CPU.*/boot log=whole/p' \
    -e 's/.*CPU features: detected: Kernel page table isolation.*/kpti=yes/p' \
    -e "s/.*Malformed early option '\(.*\)'.*/malformed \1=yes/p"
:
