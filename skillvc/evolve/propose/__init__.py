"""The `propose` job: exact repairs, verified rules and a model's ideas, each as a draft."""
