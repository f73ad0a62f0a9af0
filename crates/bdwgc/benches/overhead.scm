;;; MARK_STATS=run=/tmp/run.jsonl LD_PRELOAD=libmark_stats_bdwgc.so guile overhead.scm [PAIRS]
;;;
;;; What recording adds to a collection of a 100 MB heap. Processes differ by more than that, so
;;; this one takes libgc's callback away for every other collection, and compares neighbours.

(use-modules (system foreign))

;; libgc's own functions, and not the preloaded library's.
(define libgc (dynamic-link "libgc.so.1"))
(define (libgc-function name result . arguments)
  (pointer->procedure result (dynamic-func name libgc) arguments))
(define set-callback! (libgc-function "GC_set_on_collection_event" void '*))
(define recording ((libgc-function "GC_get_on_collection_event" '*)))

(when (null-pointer? recording)
  (error "nothing is recording: set MARK_STATS and LD_PRELOAD"))

(define heap (list->vector (map (lambda (_) (make-list 6250 0)) (iota 1000))))

(define (nanoseconds callback)
  (set-callback! callback)
  (let ((start (get-internal-real-time)))
    (gc)
    (- (get-internal-real-time) start)))

;; The order alternates, so that drift cancels.
(define (ratio pair)
  (if (even? pair)
      (let* ((off (nanoseconds %null-pointer)) (on (nanoseconds recording))) (/ on off 1.))
      (let* ((on (nanoseconds recording)) (off (nanoseconds %null-pointer))) (/ on off 1.))))

(let* ((pairs (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 400))
       (ratios (list->vector (sort (map ratio (iota pairs)) <)))
       (at (lambda (rank)
             (let ((index (max 0 (min (1- pairs) (inexact->exact (round rank))))))
               (/ (round (* 10000 (vector-ref ratios index))) 10000))))
       (middle (/ pairs 2)))
  ;; The ranks that hold the median with 95% confidence.
  (format #t "recorded / not: ~a (~a to ~a), in collections of ~a ms\n"
          (at middle) (at (- middle (sqrt pairs))) (at (+ middle (sqrt pairs)))
          (quotient (nanoseconds recording) 1000000)))
