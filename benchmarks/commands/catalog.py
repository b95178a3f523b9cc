"""Every operation, in the order in which they are timed."""

from benchmarks.commands import dataset_operations, model_operations, service_operations, store_operations

OPERATIONS = [
    *store_operations.INSTALLATION_OPERATIONS,
    *store_operations.IMPORT_OPERATIONS,
    *store_operations.SOURCE_OPERATIONS,
    *store_operations.SITE_OPERATIONS,
    *dataset_operations.DATASET_OPERATIONS,
    *dataset_operations.TOPIC_OPERATIONS,
    *model_operations.GENERATOR_OPERATIONS,
    *model_operations.RATING_OPERATIONS,
    *model_operations.RECOMMENDER_OPERATIONS,
    *model_operations.RUN_OPERATIONS,
    *model_operations.TURKISH_OPERATIONS,
    *service_operations.SERVER_OPERATIONS,
    *service_operations.JOB_OPERATIONS,
    *service_operations.SCHEDULE_OPERATIONS,
    *store_operations.WHOLE_STORE_OPERATIONS,
]
