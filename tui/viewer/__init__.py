"""The Textual app that replays traces."""
