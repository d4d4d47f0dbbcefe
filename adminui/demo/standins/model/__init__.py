"""A stand-in for a model provider. It checks keys and requests as a real one does, but its answers are scripted."""

from adminui.demo.standins.model.app import MODEL, Behaviour, SeenRequest, StandInModel

__all__ = ["MODEL", "Behaviour", "SeenRequest", "StandInModel"]
