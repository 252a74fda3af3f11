title: "clwe-spacy: the thesis's tables, our own results, and the bundled models"
description: >-
  Point the variables at your copies of the data, as in
  `python -m spacy project run thesis pipelines --vars.data /data --vars.de wiki.de.vec --vars.fr wiki.fr.vec`.
  The data directory holds cls-acl10-unprocessed.tar.gz (Prettenhofer and Stein 2010), DUEL/ (Hough et al. 2016) and
  dictionaries/ (Conneau et al. 2018). Vectors are files, or spaCy pipelines by name or directory.

vars:
  data: "assets"
  de: "de_core_news_md"
  fr: "fr_core_news_md"
  # A directory with de_core_news_lg, ru_core_news_lg, en_core_web_lg, zh_core_web_md and each other language's _core_news_md, all 3.8.0,
  # as `pip install --target` lays them out.
  pipelines: "assets/pipelines"
  # clwe_spacy/bundled/space of release 0.1.0, whose coordinates are kept.
  first_space: "assets/space-0.1.0"
  # The data files of WordNet 3.0.
  wordnet: "assets/wordnet"
  bundled: "../clwe_spacy/bundled"

directories: ["work"]

workflows:
  bundle: ["bundle-space", "bundle-courtesy", "bundle-sentiment", "bundle-features", "bundle-models", "bundle-comparisons"]

commands:
  - name: "thesis"
    help: "Tables 4.1 to 4.10 and the ROC curves of the thesis, with its methods"
    script:
      - "python scripts/thesis.py ${vars.data} ${vars.de} ${vars.fr} work/thesis"
    deps: ["scripts/thesis.py"]
    outputs: ["work/thesis/tables.md", "work/thesis/report.html"]

  - name: "results"
    help: "The default models from German to French, and from few English labels to other languages"
    script:
      - "python scripts/results.py ${vars.data}"
      - "python scripts/own_labels.py ${vars.data} test"
    deps: ["scripts/results.py", "scripts/own_labels.py"]

  - name: "labelling-loop"
    help: "What chosen labels are worth, how many wrong labels an audit finds, and how true the learning curve is"
    script:
      - "python scripts/labelling_loop.py ${vars.data}"
    deps: ["scripts/labelling_loop.py"]

  - name: "bundle-space"
    help: "The bundled space, in about two hours. Needs the extra `transformer`, and pyvi's models/words.txt as work/teacher/vi-phrases.txt"
    script:
      - "python scripts/space/build.py ${vars.pipelines} ${vars.first_space} work/teacher work/mapped-space"
      - "python scripts/space/extend.py ${vars.pipelines} work/mapped-space work/teacher ${vars.bundled}/space"
    deps: ["scripts/space"]
    outputs: ["${vars.bundled}/space"]

  - name: "bundle-sentiment"
    help: "The bundled sentiment, from the reviews, a teacher's labels and the texts in sentiment/. Needs the extra `transformer`"
    script:
      - "python scripts/sentiment/build.py ${vars.data} ${vars.bundled} work"
    deps: ["scripts/sentiment", "sentiment", "${vars.bundled}/space"]
    outputs: ["${vars.bundled}/sentiment"]

  - name: "sentiment-results"
    help: "The bundled sentiment on reviews, restaurant sentences, tweets and the behavioural set"
    script:
      - "python scripts/sentiment/results.py ${vars.data}"
      - "python scripts/behaviour.py"

  - name: "bundle-features"
    help: "The frozen networks from which few labels are learnt. Needs the extra `transformer`, and in practice a GPU"
    script:
      - "python scripts/distillation/generate.py ${vars.wordnet} work/generated.txt"
      - "python scripts/distillation/corpus.py ${vars.data} ${vars.wordnet} work/generated.txt work/distil"
      - "python scripts/distillation/train.py work/distil work/teacher/teacher ${vars.bundled}"
    deps: ["scripts/distillation", "topic", "${vars.bundled}/space", "${vars.bundled}/sentiment"]
    outputs: ["${vars.bundled}/features"]

  - name: "bundle-models"
    help: "The bundled topic and humour, from the corpora's training files, and their figures for the model card"
    script:
      - "python scripts/topic/build.py ${vars.data} ${vars.wordnet} work/distil ${vars.bundled}"
      - "python scripts/topic/results.py ${vars.data} test"
      - "python scripts/distillation/topic_head.py work/distil ${vars.bundled}"
      - "python scripts/humour.py ${vars.data} ${vars.bundled}/humour train"
      - "python scripts/humour.py ${vars.data} ${vars.bundled}/humour test"
      - "python scripts/humour.py ${vars.data} ${vars.bundled}/humour transfer"
    deps: ["scripts/topic", "topic", "scripts/distillation/topic_head.py", "scripts/humour.py", "scripts/humour_written.py", "scripts/humour_dialogue.py", "humour.toml", "${vars.bundled}/space"]
    outputs: ["${vars.bundled}/topic", "${vars.bundled}/features/topics", "${vars.bundled}/humour"]

  - name: "bundle-courtesy"
    help: "The tagger of greetings and signatures, in about five minutes. Needs the extra `train`"
    script:
      - "python scripts/courtesy/build.py ${vars.data} ${vars.bundled}"
    deps: ["scripts/courtesy", "courtesy", "sentiment", "${vars.bundled}/space"]
    outputs: ["${vars.bundled}/courtesy"]

  - name: "bundle-comparisons"
    help: "The network of clwe_comparisons, from compsent's training file and the patterns, and its test figures"
    script:
      - "python scripts/comparisons.py ${vars.data} train"
      - "python scripts/comparisons.py ${vars.data} test"
    deps: ["scripts/comparisons.py", "comparisons.toml", "${vars.bundled}/space"]
    outputs: ["${vars.bundled}/comparisons"]

  - name: "train-pipes"
    help: "Train German pipes with spacy train, score them, and package them"
    script:
      - "python -m clwe_spacy convert ${vars.data}/cls-acl10-unprocessed.tar.gz --lang de --split train -o work/train.jsonl"
      - "python -m clwe_spacy convert ${vars.data}/cls-acl10-unprocessed.tar.gz --lang de --split test -o work/dev.spacy"
      - "python -m spacy train configs/reviews.cfg -o work/pipes --paths.train work/train.jsonl --paths.dev work/dev.spacy"
      - "python -m spacy evaluate work/pipes/model-best work/dev.spacy"
      - "python -m spacy package work/pipes/model-best work --name reviews --force"
    deps: ["configs/reviews.cfg"]
    outputs: ["work/pipes/model-best"]
