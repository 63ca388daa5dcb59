//! Graphviz pictures of the weir compiler's stages.
