"""One module per hook kind, each with a `KIND`. The catalogue finds them."""
