"""Replacing names, mail addresses and phone numbers with consistent pseudonyms."""
