"""Exports of mail and chat programs."""
