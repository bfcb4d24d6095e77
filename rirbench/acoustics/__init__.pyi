from .bands import OCTAVES as OCTAVES
from .bands import octave_energies as octave_energies
from .decay import clarity as clarity
from .decay import early_decay_time as early_decay_time
from .decay import onset as onset
from .positions import check_positions as check_positions
from .positions import check_targets as check_targets
from .positions import nearest as nearest
