import click


@click.group()
def data() -> None:
    """The measured rooms, the speech and the HRTF."""


@data.command("list")
def list_data() -> None:
    """Show each data set, and how many of its files are here."""
    from tabulate import tabulate

    from ..api.catalogue import data_sets

    table, folder = data_sets()
    click.echo(f"{tabulate(table, 'firstrow', floatfmt='.1f')}\n\nFolder: {folder}")


@data.command()
@click.argument("names", nargs=-1)
def fetch(names: tuple[str, ...]) -> None:
    """Download those data sets, or those of a suite's file, and check every file's hash.

    By default it takes all but those that are on request only, such as meshrir.
    """
    from ..api.catalogue import fetch_data

    count, folder = fetch_data(names)
    click.echo(f"{count} files are in '{folder}', and their hashes are right.")
