;;; Collects a list under ECL, and prints what `heap.scm` does, but for the CPU time.

(defun libgc (name result)
  (si:call-cfun (si:find-foreign-symbol name :default :pointer-void 0) result nil nil))

(defparameter *heap* (make-list 4000000))
(si::gc-stats t)
(let ((before (libgc "GC_get_gc_no" :unsigned-long))
      (counted (nth-value 1 (si::gc-stats t))))
  (libgc "GC_start_performance_measurement" :void)
  (dotimes (done 40) (si:gc t))
  (format t "before=~a count=~a wall_ms=~a~%"
          before
          (- (nth-value 1 (si::gc-stats t)) counted)
          (libgc "GC_get_full_gc_total_time" :unsigned-long)))
