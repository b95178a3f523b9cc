"""The JSON API, with one module for each resource."""

from derlem.web.api import (
    datasets,
    job_submission,
    jobs,
    language,
    previews,
    reviews,
    runs,
    schedules,
    sources,
    uploads,
)

ROUTERS = [
    module.router
    for module in (sources, reviews, uploads, previews, job_submission, jobs, schedules, datasets, runs, language)
]
