"""Size limits. Larger input is refused, so that a corrupt file cannot exhaust memory."""

MAX_TEXT_CHARACTERS = 2_000_000  # per record; the length of a long novel
MAX_LINE_BYTES = 16 * 2**20  # holds the longest text with its JSON escapes; decoded lines are measured in characters
MAX_MARKUP_DEPTH = 50  # repairs and braces open at the same time in one utterance
MAX_JSON_DEPTH = 100  # well below Python's recursion limit, which applies to copying and serialising a value
MAX_TABLE_COLUMNS = 20_000  # slightly above Excel's 16,384
MAX_IN_MEMORY_FILE_BYTES = 2**30  # after decompression, for a file that cannot be streamed
MAX_DECOMPRESSION_RATIO = 200  # for archives and gzip files; decompression bombs reach 1,000 or more
MAX_VECTOR_WORDS = 20_000_000  # ten times the size of fastText's tables
MAX_VECTOR_DIMENSIONS = 10_000  # real word vectors have a few hundred
