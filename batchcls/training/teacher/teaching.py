"""Letting the teacher label rows for the TextCNN, and weighing the two against each other.

Heads and networks are fitted in each fold, without the rows that it holds, so those can judge them.
Only the few numbers that blend and scale them come from all the validation rows.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from batchcls.model.file.card import Teaching
from batchcls.training.blend.judgement import Judgement, judge
from batchcls.training.blend.mix import fit_teacher_mix, student_logits
from batchcls.training.data.dataset import Dataset, Lesson
from batchcls.training.data.unlabelled import Sample
from batchcls.training.settings import Settings
from batchcls.training.student import Student, fit_student
from batchcls.training.teacher.classifier import FittedTeacher, fit_teacher
from batchcls.training.teacher.transformer import Transformer
from batchcls.training.teacher.weights import TeacherWeights
from batchcls.training.teacher.words import WordVectors
from batchcls.training.text.language import Lender

log = logging.getLogger(__name__)

TEACHER_WEIGHT = 0.7  # Of a row that it labelled, against one that the user did.
LEAST_TARGET = 0.005  # Lower ones count as zero, which keeps the targets sparse.


@dataclass(frozen=True)
class Taught:
    student: Student
    teacher: FittedTeacher
    together: Judgement | None
    """Of both, for the rows on which the teacher is asked; None if it is of no help."""

    is_distilled: bool

    @property
    def facts(self) -> Teaching:
        transformer = self.teacher.encoding.transformer
        return Teaching(
            name=transformer.name,
            revision=transformer.revision,
            helps=self.together is not None,
            fine_tuned=self.teacher.is_fine_tuned,
            distilled=self.is_distilled,
            rows_unlabelled=len(self.teacher.unlabelled),
        )

    @property
    def weights(self) -> TeacherWeights | None:
        if self.together is None:
            return None
        encoding, head = self.teacher.encoding, self.teacher.heads[-1]
        return TeacherWeights(encoding.transformer, encoding.is_int8, head, self.together.mix)


def teach(
    plain: Student,
    transformer: Transformer,
    dataset: Dataset,
    unlabelled: Sample,
    lender: Lender | None,
    settings: Settings,
) -> Taught:
    teacher = fit_teacher(transformer, dataset, unlabelled.texts, settings)
    together = _together(plain, teacher, dataset)
    if not together.is_better_than(plain.judgement):
        log.warning(
            "%s is of no help on the validation rows, so the model does without it.",
            transformer.name,
        )
        return Taught(plain, teacher, None, is_distilled=False)
    if settings.embeddings and not len(unlabelled.texts):  # It would learn nothing new.
        return Taught(plain, teacher, together, is_distilled=False)
    words = WordVectors(teacher.encoding)

    def course(fold: int) -> tuple[Lesson, Lender]:
        lesson, head = dataset.lesson, teacher.heads[fold]
        if len(unlabelled.texts):
            own = student_logits(
                plain.probabilities(fold, unlabelled.texts), dataset.is_multi_label
            )
            targets = together.mix.probabilities([own, head.logits(teacher.unlabelled)])
            lesson += Lesson(
                pa.chunked_array([unlabelled.texts]),
                unlabelled.copies,
                sparse.csr_array(targets * (targets >= LEAST_TARGET), dtype=np.float32),
                np.full(len(targets), TEACHER_WEIGHT, np.float32),
            )
        return lesson, lender or words.through(head)

    log.info("Training again, on what the teacher knows")
    student = fit_student(dataset, settings, course)
    if not student.judgement.is_better_than(plain.judgement):
        return Taught(plain, teacher, together, is_distilled=False)
    return Taught(student, teacher, _together(student, teacher, dataset), is_distilled=True)


def _together(student: Student, teacher: FittedTeacher, dataset: Dataset) -> Judgement:
    own = student_logits(student.judgement.probabilities, dataset.is_multi_label)
    return judge([own, teacher.validation_logits], dataset, fit_teacher_mix)
