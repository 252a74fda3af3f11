"""Readers and writers for transcripts of speech, which share one tier model."""
