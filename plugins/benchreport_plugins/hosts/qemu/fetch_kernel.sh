# Unpacks the Debian kernel package $1 as the folder $2, which appears only once it is whole.
set -e
draft=$(mktemp -d "${2%/*}/draft.XXXXXX")
trap 'rm -rf "$draft"' EXIT
cd "$draft"
apt-get download -qq "$1"
mkdir files
# Most of a kernel's size is drivers for hardware that no guest has.
dpkg-deb --fsys-tarfile ./*.deb | tar -x -C files --exclude='*/kernel/sound' --exclude='*/drivers/gpu' \
    --exclude='*/drivers/media' --exclude='*/drivers/net/*/*' --exclude='*/drivers/infiniband' \
    --exclude='*/drivers/usb' --exclude='*/drivers/iio' --exclude='*/drivers/staging'
[ -d files/lib ] || ln -s usr/lib files/lib
PATH=$PATH:/usr/sbin:/sbin depmod -b files "$(ls files/lib/modules)"
mv -T files "$2" || [ -d "$2" ]
