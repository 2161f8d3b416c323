"""Files as the pipeline reads them."""

from flavormix_core.data.files.reading import Reader


def read_jets(source, jets):
    return Reader(source).sample(jets).whole()
