"""The numba and LLVM tricks, kept in one corner so that compiled code reads as Python."""
