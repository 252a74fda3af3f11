"""The report of `clwe cluster`."""

from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure

from clwe_spacy.analysis.clustering import Clustering
from clwe_spacy.core.errors import PathLike
from clwe_spacy.reports.cluster_summary import format_languages, name_clusters, shorten_text
from clwe_spacy.reports.figures import COLOURS, MAX_BARS, create_figure, label_points, plot_stacked_bars
from clwe_spacy.reports.page import Section, format_source_names, write_report
from clwe_spacy.vectors.table import Matrix

_MAX_MAP_TEXTS = 600  # bounds the time of t-SNE and the size of the image
_MIN_MAP_TEXTS = 5  # t-SNE needs a few neighbours for each text
_MAX_MAP_LABELS = 20  # more would cover the points
_MAX_PERPLEXITY = 30  # the default of t-SNE
_MARKERS = "os^Dv"  # distinguish the clusters that share a colour
_MAP_CAPTION = "Map of the texts"
_MAP_NOTE = "Each point is a text, and texts of similar meaning are close (t-SNE). Long distances have no meaning."


def _project_to_plane(vectors: Matrix) -> np.ndarray:
    from sklearn.manifold import TSNE

    perplexity = min(_MAX_PERPLEXITY, len(vectors) / 4)
    return TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0).fit_transform(vectors)


def _plot_map(clustering: Clustering, names: list[str]) -> Figure:
    rows = np.random.default_rng(0).permutation(len(clustering.vectors))[:_MAX_MAP_TEXTS]
    points, cluster_ids = _project_to_plane(clustering.vectors[rows]), clustering.cluster_ids[rows]
    with create_figure(height=4.1) as (figure, axes):
        centres = {}
        for cluster_id in np.unique(cluster_ids).tolist():
            members = points[cluster_ids == cluster_id]
            cycle_index, colour_index = divmod(cluster_id, len(COLOURS))
            marker = _MARKERS[cycle_index % len(_MARKERS)]
            axes.scatter(*members.T, s=14, color=COLOURS[colour_index], marker=marker, alpha=0.6, linewidths=0)
            if cluster_id < _MAX_MAP_LABELS:
                centres[names[cluster_id]] = np.median(members, axis=0).tolist()
        axes.set_axis_off()
        label_points(axes, list(centres.values()), list(centres))
    return figure


def write_cluster_report(clustering: Clustering, path: PathLike, sources: Iterable[PathLike] = ()) -> None:
    """Write an HTML page to `path` with a map of `clustering` and a table of its clusters."""
    clusters = clustering.clusters
    names = [f"{cluster.id} {name}" for cluster, name in zip(clusters, name_clusters(clusters), strict=True)]
    sizes = [cluster.size for cluster in clusters]
    figures = {_MAP_CAPTION: _plot_map(clustering, names)} if len(clustering.vectors) >= _MIN_MAP_TEXTS else {}
    figures["Sizes"] = plot_stacked_bars(names[:MAX_BARS], {"records": sizes[:MAX_BARS]}, unit="records")
    table = [["cluster", "records", "keywords", "languages", "typical texts"]] + [
        [
            str(cluster.id),
            cluster.size,
            ", ".join(cluster.keywords),
            format_languages(cluster.languages),
            " ".join(f"“{shorten_text(text)}”" for text in cluster.typical_texts),
        ]
        for cluster in clusters
    ]
    record_count = len(clustering.records)
    facts = {"records": record_count, "clusters": len(clusters)}
    if unassigned_count := record_count - sum(sizes):
        facts["in no cluster"] = unassigned_count
    write_report(
        path,
        "Clusters",
        [
            Section("Overview", figures=figures, notes={_MAP_CAPTION: _MAP_NOTE}),
            Section("Keywords and typical texts", table=table, visible_row_count=MAX_BARS),
        ],
        findings=[f"The largest cluster has {sizes[0] / record_count:.0%} of the records: {table[1][2]}."],
        facts=facts,
        about={"Data": format_source_names(sources)},
        next_steps=[
            "If a cluster mixes subjects, run `clwe cluster` again with a larger `-k`.",
            "Save the printed summary as `labels.toml`, and rename, merge or delete its entries.",
            "Label the records with `clwe annotate SOURCE --task T --candidate-labels labels.toml -o OUT`.",
        ],
    )
