"""An executable companion to two studies of decisions under uncertainty."""

__version__ = "0.2.0"
