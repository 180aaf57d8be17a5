"""The Powered Dirichlet-Hawkes process."""
