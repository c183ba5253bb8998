# Goes before a build's commands, and puts wrappers in front of the compilers, however the commands call them.
# They go through ccache if $CCACHE_DIR is set, and add the alignment $ALIGN.
mkdir -p ../wrappers
wrappers=$(cd ../wrappers && pwd)
for compiler in "$CC" "$CXX" cc c++ gcc g++ clang clang++; do
    found=$(command -v "$compiler") || continue
    case $compiler in *clang*) loops= ;; *) loops=-falign-loops=$ALIGN ;; esac
    case $(readlink -f "$found") in */ccache) through= ;; *) through=${CCACHE_DIR:+ccache} ;; esac
    # ccache, distcc and their like pose as the compiler, and look for the real one on PATH.
    cat >"$wrappers/$compiler" <<WRAPPER
#!/bin/sh
PATH=\${PATH%%"$wrappers":*}\${PATH##*"$wrappers":}
exec $through "$found" "\$@" ${ALIGN:+-falign-functions=$ALIGN $loops}
WRAPPER
    chmod +x "$wrappers/$compiler"
done
PATH=$wrappers:$PATH
unset ALIGN compiler found loops through wrappers
