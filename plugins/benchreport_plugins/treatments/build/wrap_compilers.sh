# Goes before a build's commands, and puts wrappers in front of the compilers, however the commands call them.
# They go through ccache if $CCACHE_DIR is set, and add the alignment $ALIGN.
mkdir -p ../wrappers
for compiler in "$CC" "$CXX" cc c++ gcc g++ clang clang++; do
    command -v "$compiler" >/dev/null || continue
    case $compiler in *clang*) loops= ;; *) loops=-falign-loops=$ALIGN ;; esac
    cat >"../wrappers/$compiler" <<WRAPPER
#!/bin/sh
exec ${CCACHE_DIR:+ccache} "$(command -v "$compiler")" "\$@" ${ALIGN:+-falign-functions=$ALIGN $loops}
WRAPPER
    chmod +x "../wrappers/$compiler"
done
PATH=$(cd ../wrappers && pwd):$PATH
unset ALIGN compiler loops
