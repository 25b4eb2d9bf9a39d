"""Exports of the replay screen in motion: an asciicast, a GIF and a web page."""
