"""The panels of the replay screen. Each paints a frame and performs no file I/O."""
