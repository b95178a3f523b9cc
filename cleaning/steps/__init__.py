"""Steps that drop or mask reviews. The text steps are in `cleaning.text`."""
