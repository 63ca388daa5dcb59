//! An optimizing C compiler with no basic blocks in its middle.
