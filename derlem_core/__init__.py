"""The contracts between the stages. This package imports no other part of derlem."""
