# commit URL REVISION        prints the commit
# git FOLDER URL COMMIT      these three leave the source in FOLDER/files
# archive FOLDER FILE
# debian FOLDER PACKAGE      also writes FOLDER/version
set -eu
export GIT_TERMINAL_PROMPT=0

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
if [ "$kind" = commit ]; then
    if [ -d "$1" ]; then
        git -C "$1" rev-parse -q --verify "$2^{commit}" || fail "the repository has no revision $2."
        exit
    fi
    case $2 in *[!0-9a-f]*) ;; ????????????????????????????????????????) echo "$2" && exit ;; esac
    refs=$(git ls-remote -- "$1" "$2" "$2^{}")
    # An annotated tag is listed twice, the commit last.
    for ref in "refs/tags/$2^{}" "refs/tags/$2" "refs/heads/$2" "$2"; do
        commit=$(echo "$refs" | awk -v ref="$ref" '$2 == ref { print $1 }')
        [ -z "$commit" ] || { echo "$commit" && exit; }
    done
    case $2 in *[!0-9a-f]*) fail "the repository has no branch or tag $2." ;; *) echo "$2" && exit ;; esac
fi

mkdir -p "$1"
cd "$1"
case $kind in
git)
    git init -q files
    cd files
    git remote add origin -- "$2"
    # Only a whole history can expand a short commit.
    git fetch -q --depth 1 origin "$3" 2>/dev/null || git fetch -q --tags origin
    git checkout -q --detach "$3^{commit}" --
    git submodule -q update --init --recursive
    ;;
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
