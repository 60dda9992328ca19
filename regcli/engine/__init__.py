"""Runs passes over chunks: on threads, by group or on a cluster."""
