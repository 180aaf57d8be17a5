"""The sampler, compiled with Numba. Nothing here allocates: `layout` makes room before each call."""
