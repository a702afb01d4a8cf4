from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start the longest test first, so that the other xdist worker runs the rest meanwhile."""
    items.sort(key=lambda item: item.name != "test_whole_pipeline")
