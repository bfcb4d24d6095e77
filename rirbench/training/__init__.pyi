from .fitting import fit as fit
from .fitting import save_weights as save_weights
from .shards import load_shards as load_shards
from .shards import make_shards as make_shards
