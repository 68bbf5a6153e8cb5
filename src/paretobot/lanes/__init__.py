"""Plain Python arithmetic, compiled to run for many robots at once.

A lane is one robot's place in a vector register. A function is called once with stand-ins for its numbers, and the
operations that it performs on them are written down as LLVM instructions. This is called tracing.

    values     the stand-ins, and their arithmetic
    functions  sines, sigmoids and the like
    flow       variables, branches and loops
    memory     buffers; `tables` has lists of records
    kernels    from a Python function to one that can be called with arrays
    program    the instructions; `compiler` turns them into machine code, and keeps that on disk
    webassembly  the same function, for a browser
"""
