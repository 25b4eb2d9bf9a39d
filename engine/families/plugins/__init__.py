"""The adapters between the families and languages of plug-ins and the engine."""
