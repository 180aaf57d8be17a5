"""The pipeline, the Faust app, checkpoints and the command line."""
