"""The Python API, which joins the stages. The command line, the web server and the workers are layers over it.

Each resource has one module, with its request types, its result types and one base class of `Project`. A module
that `project.py` imports must run on Python 3.12 and import the stages only inside its functions, since a host
that only trains has no Postgres, Scrapy or Polars.
"""
