"""Rules that label sentiment from stars, cues and lexicons."""
