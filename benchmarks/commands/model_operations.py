"""The operations that train, score and use models, and the Turkish tools."""

from benchmarks.commands.operation import Operation, format_overrides
from benchmarks.commands.workspace import TINY_GENERATOR, Workspace

_COMPARED_MODELS = ["multinomial-nb", "logistic"]
_TURKISH_TOOLS = ("tokenize", "deasciify", "vowelize", "correct", "analyze", "entities", "parse")

GENERATOR_OPERATIONS = [
    Operation(
        f"train {{dataset}} --config demo {format_overrides(TINY_GENERATOR)} --out {{new_generator_path}}",
        lambda project, dataset, new_generator_path: project.train_generator(
            dataset, "demo", out=new_generator_path, **TINY_GENERATOR
        ),
        note="tiny",
        prepare=Workspace.clear_cache,
        is_slow=True,
    ),
    Operation("generate {generator} --rating 5", lambda generator: generator.generate_reviews(rating=5)),
    Operation("evaluate {generator}", lambda project, generator: project.evaluate_run(generator)),
    Operation(
        "evaluate {generator} {generator}",
        lambda project, generator: project.compare_runs(generator, generator),
        note="two runs",
    ),
    Operation(
        "score {dataset} {generator} {generator}",
        lambda project, dataset, generator: project.score_predictions(dataset, [generator, generator]),
        note="two runs",
    ),
    Operation("study write {generator} --out {new_path}", lambda generator, new_path: generator.write_study(new_path)),
    Operation("study score {study_directory}", lambda project, study_directory: project.score_study(study_directory)),
    Operation(
        f"experiments {{sample_dataset}} {format_overrides(TINY_GENERATOR)}",
        lambda project, sample_dataset: project.run_experiments(exports=[sample_dataset], overrides=TINY_GENERATOR),
        note="sample, tiny",
        is_slow=True,
        prepare=Workspace.discard_new_runs,
    ),
]

RATING_OPERATIONS = [
    Operation(
        "rating train {dataset} --out {new_rating_model_path}",
        lambda project, dataset, new_rating_model_path: project.train_rating_model(dataset, out=new_rating_model_path),
        is_slow=True,
    ),
    Operation(
        "rating predict {rating_model} {texts_file}", lambda rating_model, texts: rating_model.predict_ratings(texts)
    ),
    Operation(
        f"rating compare {{dataset}} {' '.join(f'--model={model}' for model in _COMPARED_MODELS)}",
        lambda project, dataset: project.compare_rating_models(dataset, models=_COMPARED_MODELS),
        note="two linear models",
        prepare=Workspace.discard_new_runs,
    ),
    Operation("rating mismatches {dataset}", lambda project, dataset: project.find_mismatches(dataset), is_slow=True),
]

RECOMMENDER_OPERATIONS = [
    Operation(
        "recommend train {dataset} --out {new_recommender_path}",
        lambda project, dataset, new_recommender_path: project.train_recommender(dataset, out=new_recommender_path),
        is_slow=True,
    ),
    Operation(
        "recommend for {recommender} --like {item}", lambda recommender, item: recommender.recommend_items(like=item)
    ),
    Operation(
        "recommend summary {recommender} --item {item}",
        lambda recommender, item: recommender.summarize_items(item),
        note="one item",
    ),
    Operation(
        "recommend summary {dataset}",
        lambda project, dataset: project.summarize_items(dataset),
        note="every item of an export",
    ),
]

RUN_OPERATIONS = [
    Operation("runs list", lambda project: project.list_runs()),
    Operation(call=lambda project: project.list_runs_by_name()),
    Operation(call=lambda project: project.list_configs(), has_input=False),
    Operation(call=lambda project, generator: project.open_run()),
    Operation(call=lambda project, generator: project.get_run(generator.name)),
    Operation(call=lambda project, generator: project.suggest_run_names(generator, "users", "u00")),
    Operation(call=lambda generator: generator.read_epochs()),
    Operation(call=lambda generator: generator.render_curves()),
    Operation(call=lambda generator: generator.format_summary()),
    Operation(call=lambda generator: generator.format_score_tables()),
    Operation(call=lambda generator: generator.to_dict()),
]

TURKISH_OPERATIONS = [
    *(Operation(f"turkish {tool} {{turkish_file}}") for tool in _TURKISH_TOOLS),
    Operation("turkish train --out {new_path} lemmas {treebank_file}", note="lemmas"),
]
