"""The routers of all pages."""

from derlem.web.pages import (
    comparison,
    datasets,
    imports,
    jobs,
    language,
    login,
    playground,
    recommendations,
    reviews,
    runs,
    schedules,
    sites,
    sources,
    topics,
)

_MODULES = (
    login,
    sources,
    imports,
    sites,
    topics,
    schedules,
    jobs,
    reviews,
    datasets,
    runs,
    playground,
    comparison,
    recommendations,
    language,
)
ROUTERS = [module.router for module in _MODULES]
