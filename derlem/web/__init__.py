"""The dashboard and the JSON API, as layers over `derlem.api`. A page renders what the JSON routes return."""
