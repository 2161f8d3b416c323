"""Toolchain, compiling and sampling: the one layer that knows CmdStanPy."""
