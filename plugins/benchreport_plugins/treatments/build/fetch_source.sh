# archive FOLDER FILE        both leave the source in FOLDER/files
# debian FOLDER PACKAGE      also writes FOLDER/version
set -eu

fail() {
    echo "$1" >&2
    exit 1
}

unpack() {
    mkdir unpacking
    if [ "$(head -c 2 "$1")" = PK ]; then unzip -q "$1" -d unpacking; else tar -xf "$1" --no-same-owner -C unpacking; fi
    # Most archives hold one folder, and the commands expect to be inside it.
    set -- unpacking/*
    if [ $# -eq 1 ] && [ -d "$1" ]; then mv "$1" files; else mv unpacking files; fi
}

kind=$1
shift
mkdir -p "$1"
cd "$1"
case $kind in
archive)
    unpack "$2"
    ;;
debian)
    command -v apt-get >/dev/null || fail "the host has no apt. Give the build a source folder or archive."
    # A private copy of apt's sources and lists: it needs no root, and changes nothing on the system.
    mkdir -p apt/sources apt/lists/partial apt/cache
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        [ ! -f "$file" ] ||
            sed '/^deb-src /d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"apt/sources/${file##*/}"
    done
    apt() {
        tool=apt-$1
        shift
        "$tool" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/apt/sources" \
            -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt/cache" "$@"
    }
    # A third party's repository may have no sources, which is no reason to stop.
    apt get -qq update >&2 || :
    versions=$(apt cache showsrc --only-source "$2" | sed -n 's/^Version: //p' | sort -urV)
    [ -n "$versions" ] || fail "apt knows no source package $2."
    # A mirror may list a release before it has the files. The post names the one that was built.
    for version in $versions; do
        apt get -qq source --download-only --only-source "$2=$version" >&2 && break
        rm -f ./*.tar.* ./*.dsc
        [ "$version" != "$(echo "$versions" | tail -n 1)" ] || fail "the mirror has no files for $2."
    done
    for archive in *.orig.tar.*; do case $archive in *.asc) ;; *) break ;; esac; done
    [ -f "$archive" ] || fail "the package $2 has no upstream archive."
    unpack "$archive"
    echo "${archive%.orig.tar.*}" | tr _ ' ' >version
    rm -rf apt ./*.tar.* ./*.dsc
    ;;
esac
