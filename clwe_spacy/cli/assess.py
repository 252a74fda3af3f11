"""Measure a space: word translation against a dictionary, word similarity, and hubness.

examples:
  clwe assess --from de --to fr --space space --dictionary de-fr.txt
  clwe assess --from de --to de --space space --similarity simlex.txt --original de=de_core_news_md
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.cli.options import add_direction, add_encoding, add_json, parse_key_value_pairs, print_json


def add_arguments(parser: ArgumentParser) -> None:
    add_direction(parser)
    add = parser.add_argument
    add("--dictionary", metavar="FILE", help="gold translations, source word first")
    add("--similarity", metavar="FILE", help="lines of two words and their judged similarity")
    add("--original", action="append", metavar="LANG=VECTORS", help="to score similarity before mapping too")
    add_encoding(parser)
    add_json(parser)


def run(args: Namespace) -> None:
    from clwe_spacy.alignment.assessment import assess

    options = {"dictionary": args.dictionary, "similarity": args.similarity}
    result = assess(
        args.space, args.source, args.target, original=parse_key_value_pairs(args.original, "LANG=VECTORS"), **options
    )
    if args.json:
        return print_json(result)
    if translation := result.get("translation"):
        print(f"the tables cover {translation['coverage']:.1%} of the dictionary's source words")
        print(f"{'pairs':19}{'search':9}{'queries':>8}{'P@1':>7}{'P@5':>7}{'P@10':>7}{'MRR':>7}")
        for subset in ("all", "without_identical"):
            query_count = translation[subset].pop("queries")
            for retrieval, scores in translation[subset].items():
                cells = "".join(f"{100 * value:7.1f}" for value in scores.values())
                print(f"{subset.replace('_', ' '):19}{retrieval:9}{query_count:8}{cells}")
    if similarity := result.get("similarity"):
        stages = ", ".join(
            f"{similarity[stage]:.3f} {stage} mapping" for stage in ("before", "after") if stage in similarity
        )
        print(f"word similarity: Spearman {stages} ({similarity['pairs']} pairs, {similarity['coverage']:.0%} covered)")
    for retrieval, hubness in result.get("hubness", {}).items():
        largest_hub = f"{hubness['hub']!r} is near {hubness['hub_count']} words"
        print(f"hubness by {retrieval}: skewness {hubness['skewness']:.2f}; {largest_hub}")
